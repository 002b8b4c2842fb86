//! The emulator alone, driven through its admin API.

use std::io;
use std::net::TcpListener;
use std::process::ExitCode;

use gce_emulator::{Control, Port, serve};

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let ["--listen", address] = args.iter().map(String::as_str).collect::<Vec<_>>()[..] else {
        eprintln!("usage: gce-emulator --listen ADDRESS:PORT");
        return ExitCode::from(2);
    };
    match run(address).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("gce-emulator: {address}: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn run(address: &str) -> io::Result<()> {
    let socket = TcpListener::bind(address)?;
    println!("listening on {}", socket.local_addr()?);
    serve(Port::new(socket), Control::default()).await
}
