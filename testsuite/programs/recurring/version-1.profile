res-profile 1
seen sorter.c:8:23
seen sorter.c:10:20
input sorter.c:12:19
input sorter.c:14:14
