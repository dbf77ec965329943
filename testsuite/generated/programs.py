"""A random C program for each seed.  It always crashes, after a few thousand steps at most."""

from pathlib import Path
from random import Random

from .instructions import assembly

PRELUDE = Path(__file__).with_name("prelude.h")
FUNCTIONS = 5
VARIABLES = "abcd"
CELLS = {"uint8_t": 64, "uint16_t": 32, "uint32_t": 16, "uint64_t": 8}
TYPES = [*CELLS, "int8_t", "int16_t", "int32_t", "int64_t"]
CONSTANTS = [0, 1, 2, 3, 7, 10, 255, 256, 2**31 - 1, 2**31, 2**32 - 1, 2**63, 2**64 - 1]
OPERATIONS = [
    *(f"{{x}} {operator} {{y}}" for operator in "+ - * & | ^ + - ^".split()),
    "{x} << ({y} & 63)", "({type}){x} >> ({y} & 7)", "{x} / ({y} | 1)", "{x} % 7", "~{x}", "-{x}",
    "({type}){x}", "({type}){x} / 3", "({type}){x} < ({type}){y}", "{x} & 1 ? {y} : {x}",
    "__builtin_ctzl({x} | 1UL << 63)", "__builtin_bswap64({x})", "(uint16_t){x} * 0.75 + 2",
    "(unsigned __int128){x} * {y} >> 64",
]
CRASHES = [
    "*(volatile uint64_t *)(zero + ({x} & 255)) = {y};", "a += *(volatile uint64_t *)(zero & {x});",
    "global = ({x} | 2) / zero;", "__builtin_trap();", "abort();",
    "global = ((Function *)zero)({x}, {y}, p);", "memset((void *)zero, {x}, 40 + zero);",
]
LIBRARY_CALLS = [
    "memmove(cells.uint8_t + ({x} & 15), cells.uint8_t + ({y} & 15), a & 31);",
    "memset(local, {x}, {y} & 31);", "b += strnlen((char *)cells.uint8_t, {x} & 63);",
    "c ^= memcmp(local, &cells, {x} & 31) < 0;",
    "d += write(channel[1], local, 8); d += read(channel[0], p, 8);",
    "{{ uint64_t *volatile block = malloc(24); *block = {x}; b ^= *block; free(block); }}",
    "{{ volatile uint8_t *more = alloca(({x} & 63) + 1); *more = {y}; c += *more; }}",
    "if (catcher && {x} % 3 == 0) longjmp(*catcher, 1);",
]


class Writer:
    """Writes one function.  It calls only those with a lower number, so that it ends."""

    def __init__(self, random: Random, number: int) -> None:
        self.random, self.number = random, number

    def place(self) -> str:
        choose = self.random.choice
        kind, index = choose(list(CELLS)), choose([*VARIABLES, "1", "2"])
        return choose([*VARIABLES, *VARIABLES, "global", "*p", "*alias", f"local[{index} & 3]",
                       f"cells.{kind}[{index} % {CELLS[kind]}]"])

    def value(self, depth: int = 2) -> str:
        if depth and self.random.random() < 0.6:
            return f"(uint64_t)({self.fill(self.random.choice(OPERATIONS), depth - 1)})"
        if self.random.random() < 0.2:
            return f"{self.random.choice(CONSTANTS)}UL"
        return f"(uint64_t){self.place()}"

    def fill(self, template: str, depth: int = 1) -> str:
        return template.format(x=self.value(depth), y=self.value(depth),
                               type=self.random.choice(TYPES))

    def pointer(self) -> str:
        return self.random.choice(["p", "&global", "&local[a & 3]", "&cells.uint64_t[b & 7]"])

    def call(self) -> str:
        if not self.number:
            return self.value()
        callee = self.random.choice([f"f{self.random.randrange(self.number)}",
                                     f"table[{self.value(0)} % {self.number}]"])
        return f"{callee}({self.value(1)}, {self.value(1)}, {self.pointer()})"

    def condition(self) -> str:
        relation = self.random.choice(["<", "<=", "==", "!=", "&"])
        return self.fill(f"({{type}}){{x}} {relation} ({{type}}){{y}}")

    def assignment(self) -> str:
        return f"{self.place()} {self.random.choice(['=', '+=', '-=', '^='])} {self.value()};"

    def crash(self) -> str:
        return self.fill(self.random.choice(CRASHES))

    def simple(self) -> str:
        return self.random.choice([
            self.assignment, self.assignment, self.assignment,
            lambda: assembly(self.random), lambda: assembly(self.random),
            lambda: f"{self.random.choice(VARIABLES)} += {self.call()};",
            lambda: self.fill(self.random.choice(LIBRARY_CALLS)),
            lambda: f"p = {self.pointer()};", lambda: "alias = &cells.uint64_t[c & 7];",
        ])()

    def compound(self, depth: int) -> str:
        def block() -> str:
            return f"{{\n{self.statements(depth - 1, 1, 3)}\n}}"

        def cases() -> str:
            return "".join(f"case {n}: {self.simple()} {self.random.choice(['break;', ''])}\n"
                           for n in range(6))

        return self.random.choice([
            lambda: f"if ({self.condition()}) {block()}",
            lambda: f"if ({self.condition()}) {block()} else {block()}",
            lambda: f"for (int n = {self.value(1)} & 3; n >= 0; n--) {block()}",
            lambda: f"switch ({self.value(1)} & 7) {{\n{cases()}}}",
            lambda: f"if ({self.condition()}) {{ {self.assignment()} goto out; }}",
            lambda: f"if (--fuel <= 0) {{\n{self.statements(0, 1, 4)}\n{self.crash()}\n}}",
        ])()

    def statements(self, depth: int, fewest: int, most: int) -> str:
        return "\n".join(self.compound(depth) if depth and self.random.random() < 0.35
                         else self.simple() for _ in range(self.random.randint(fewest, most)))

    def function(self) -> str:
        is_top = self.number == FUNCTIONS - 1
        # A callee may jump back once, and the variables then hold whatever they happen to.
        catch = "jmp_buf here; catcher = &here; if (setjmp(here)) catcher = NULL;"
        return "\n".join([
            f"__attribute__((noinline)) uint64_t f{self.number}(uint64_t a, uint64_t b, "
            "uint64_t *p) {",
            "uint64_t c = a ^ 5, d = global, local[4] = {a, b, 3};",
            catch if is_top and self.random.random() < 0.3 else "",
            self.statements(2, 3, 8), "out:;", self.statements(0, 0, 8 if is_top else 2),
            self.crash() if is_top else "", f"return {self.call()};", "}"])


def source(seed: int) -> str:
    random = Random(seed)
    names = ", ".join(f"f{number}" for number in range(FUNCTIONS))
    cells = " ".join(f"cells.uint64_t[{n}] = {random.getrandbits(random.choice([3, 64]))}UL;"
                     for n in range(CELLS["uint64_t"]))
    return "\n".join([
        PRELUDE.read_text(), f"Function {names};", f"Function *table[] = {{{names}}};",
        *(Writer(random, number).function() for number in range(FUNCTIONS)),
        f"int main(int count, char **words) {{\n{cells}\nfuel = {random.randint(1, 6)};",
        f"return pipe(channel) || f{FUNCTIONS - 1}(count, {random.getrandbits(16)}, &global);",
        "}\n"])


def flags(seed: int) -> list[str]:
    random = Random(seed)
    choices = [["-O0", "-O1", "-O2", "-O2", "-O3", "-Os"], ["-pie", "-no-pie"],
               ["-Wl,-z,now", "-Wl,-z,now", "-Wl,-z,lazy"],
               ["-fstack-protector-strong", "-fno-stack-protector"]]
    return ["-g", "-w", "-fno-strict-aliasing", *map(random.choice, choices)]
