/* The runtime of `res cc --train`.  Each byte of memory has a taint: 1 if it depends on input, or
 * 0. The compiled code keeps the taints of its own values, and calls these. */
#pragma once

#include <stdint.h>

/* A profile is this line, then a line for each branch: one of the prefixes and its name. */
#define RES_PROFILE_HEADER "res-profile 1"
#define RES_PROFILE_SEEN "seen "
#define RES_PROFILE_INPUT "input "

/* Arguments after these count as the last of them. */
enum { RES_TRAIN_ARGUMENTS = 64 };

uint64_t res_train_load(uint64_t address, uint64_t size);
uint64_t res_train_store(uint64_t address, uint64_t size, uint64_t taint);
uint64_t res_train_copy(uint64_t to, uint64_t from, uint64_t size);
/* @record is a byte of its own for the branch, and then the branch's name. */
uint64_t res_train_branch(uint64_t record, uint64_t taint);

/* Around a call, the caller tells the taints of the arguments, a bit each, and asks for that of the
 * result.  A callee that has been compiled for training asks and tells in turn. */
uint64_t res_train_call(uint64_t callee, uint64_t taints);
uint64_t res_train_enter(uint64_t function);
uint64_t res_train_leave(uint64_t function, uint64_t taint);
uint64_t res_train_returned(uint64_t callee, uint64_t taints);

/* After a call of the library function @name, with its result and first arguments.  Taints what it
 * wrote, and returns the taint of what it returned. */
uint64_t res_train_library(uint64_t name, uint64_t result, uint64_t first, uint64_t second,
                           uint64_t third, uint64_t fourth);
