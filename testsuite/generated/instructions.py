"""Random inline assembly: what a compiler rarely writes, with flags that live long."""

from random import Random

CONDITIONS = "o no b ae e ne be a s ns p np l ge le g".split()
# The size as a suffix, and as an operand's modifier.
WIDTHS = [("b", "b"), ("w", "w"), ("l", "k"), ("q", "q")]
IMMEDIATES = [0, 1, 2, 7, 8, 31, 32, 63, 100, 127, -1, -128]
# r and s are registers, m is a register or memory, and q is any of them whole.
ANY_WIDTH = [
    *(f"{name}{{w}} {operands}" for name in "add adc sub sbb and or xor cmp test mov".split()
      for operands in ("{r}, {m}", "${i}, {m}", "{m}, {r}")),
    *(f"{name}{{w}} {{m}}" for name in "inc dec neg not".split()),
    *(f"{name}{{w}} {count}, {{m}}" for name in "shl shr sar rol ror rcl rcr".split()
      for count in ("$1", "${n}", "%%cl")),
    "xchg{w} {r}, {m}", "xadd{w} {r}, {m}", "cmpxchg{w} {r}, {m}", "mul{w} {m}", "imul{w} {m}",
    "set{c} {byte}", "stc", "cmc", "lahf", "sahf", "cltq", "cwtl", "cqto", "cltd", "bswap {q}",
    "movsbq {byte}, {q}", "movzbq {byte}, {q}", "xchg %%ah, %%dl", "add %%ch, %%al",
    "movq {q}, %%xmm0", "movq %%xmm0, {q}", "paddb %%xmm0, %%xmm0", "pshufd ${n}, %%xmm0, %%xmm0",
    "movdqu (%4), %%xmm0", "movdqu %%xmm0, 3(%4)", "pcmpeqb %%xmm1, %%xmm0", "movq {q}, %%xmm1",
]
WIDE = [
    "cmov{c} {m}, {r}", "imul{w} {m}, {r}", "imul{w} ${i}, {m}, {r}", "bsf {m}, {r}",
    "bsr {m}, {r}", "popcnt {m}, {r}", "lea {i}({q},%%rdx,4), {r}", "bt {r}, {s}", "bts {r}, {s}",
    "btr{w} ${n}, {m}", "btc {r}, {s}", "shld $5, {r}, {m}", "shrd $11, {r}, {m}",
]


def instruction(random: Random) -> str:
    template = random.choice(ANY_WIDTH + WIDE)
    suffix, modifier = random.choice(WIDTHS[template in WIDE:])
    r, s, t, whole = (random.randrange(4) for _ in range(4))
    place = f"{random.randrange(12)}(%4)" if random.random() < 0.3 else f"%{modifier}{t}"
    return template.format(w=suffix, r=f"%{modifier}{r}", s=f"%{modifier}{s}", m=place,
                           q=f"%q{whole}", byte=f"%b{t}", c=random.choice(CONDITIONS),
                           i=random.choice(IMMEDIATES), n=random.randrange(40))


def assembly(random: Random) -> str:
    """A statement that changes the variables a to d, and `cells`."""
    lines = [instruction(random) for _ in range(random.randint(2, 10))]
    if random.random() < 0.4:
        start, end = sorted(random.sample(range(len(lines) + 1), 2))
        lines[start:end] = [f"j{random.choice(CONDITIONS)} 1f", *lines[start:end], "1:"]
    return (f'__asm__ volatile("{"; ".join(lines)}" : "+a"(a), "+r"(b), "+c"(c), "+d"(d) '
            ': "r"(&cells) : "cc", "memory", "xmm0", "xmm1");')
