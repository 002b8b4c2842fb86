//! The emulator alone, driven through its admin API.

use std::net::TcpListener;
use std::process::ExitCode;

use gce_emulator::{Control, serve};

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let address = match args.as_slice() {
        [flag, address] if flag == "--listen" => address,
        _ => {
            eprintln!("usage: gce-emulator --listen ADDRESS:PORT");
            return ExitCode::from(2);
        }
    };
    match run(address).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("gce-emulator: {address}: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn run(address: &str) -> std::io::Result<()> {
    let listener = TcpListener::bind(address)?;
    println!("listening on {}", listener.local_addr()?);
    serve(listener, Control::default()).await
}
