//! The emulator alone, driven through its admin API.

use std::net::TcpListener;
use std::process::ExitCode;
use std::{fs, io};

use gce_emulator::{Control, Port, TlsIdentity, serve};

const USAGE: &str =
    "usage: gce-emulator --listen ADDRESS:PORT [--tls ADDRESS:PORT CERTIFICATE KEY]";

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let (address, tls) = match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["--listen", address] => (address, None),
        ["--listen", address, "--tls", secure, certificate, key] => {
            (address, Some([secure, certificate, key]))
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    match run(address, tls).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("gce-emulator: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn run(address: &str, tls: Option<[&str; 3]>) -> io::Result<()> {
    let bind = |address| TcpListener::bind(address).map_err(about(address));
    let read = |file| fs::read_to_string(file).map_err(about(file));
    let (control, socket) = (Control::default(), bind(address)?);
    let mut ready = format!("listening on {}", socket.local_addr()?);
    if let Some([address, certificate, key]) = tls {
        let identity = TlsIdentity { certificate: read(certificate)?, key: read(key)? };
        let socket = bind(address)?;
        ready += &format!("\nTLS on {}", socket.local_addr()?);
        let port = Port::new(socket).with_tls(&identity).map_err(about(certificate))?;
        tokio::spawn(serve(port, control.clone()));
    }
    println!("{ready}");
    serve(Port::new(socket), control).await
}

fn about(subject: &str) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{subject}: {error}"))
}
