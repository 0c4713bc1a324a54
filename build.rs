fn main() {
    // The embedding notices a changed file by itself, but not a new one.
    println!("cargo::rerun-if-changed=web");
}
