fn main() {
    // Migrations are compiled in, and a new file would otherwise go unnoticed.
    println!("cargo:rerun-if-changed=migrations");
}
