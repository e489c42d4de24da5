/// A forecast makes many small allocations. Huge pages are off: each would add megabytes to a small server.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    plimsoll::cli::run()
}
