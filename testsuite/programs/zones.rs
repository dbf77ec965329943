// A lookup gives a null pointer, which unsafe code reads through.
static RATES: [i32; 3] = [120, 150, 210];

#[inline(never)]
fn find_rate(zone: usize) -> *const i32 {
    RATES.get(zone).map_or(std::ptr::null(), |rate| rate) /* cause */
}

fn main() {
    let rate = find_rate(std::env::args().count() + 6);
    #[cfg(checked)]
    unsafe { rate.as_ref() }.expect("no such zone"); /* panic */
    println!("{}", unsafe { rate.read_volatile() }); /* crash */
}
