//! Keeps the layer loaded until the process ends: some loaders close their layers while threads still call them.

fn main() {
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
}
