//! Finds out whether, and why not, another machine can be reached.

use std::io::ErrorKind;
use std::time::Duration;

use tokio::net::{TcpStream, lookup_host};
use tokio::time::timeout;

const LOOKUP_LIMIT: Duration = Duration::from_secs(10);
const CONNECT_LIMIT: Duration = Duration::from_secs(3);

/// The error names the layer that failed. `service` is what should be listening.
pub async fn connect(host: &str, port: u16, service: &str) -> Result<TcpStream, String> {
    let addresses: Vec<_> = match timeout(LOOKUP_LIMIT, lookup_host((host, port))).await {
        Ok(Ok(addresses)) => addresses.collect(),
        Ok(Err(_)) => return Err(format!("DNS doesn't know {host}; is that VM running?")),
        Err(_) => return Err(format!("DNS doesn't answer for {host}")),
    };
    match timeout(CONNECT_LIMIT, TcpStream::connect(addresses.as_slice())).await {
        Ok(Ok(stream)) => Ok(stream),
        Ok(Err(error)) if error.kind() == ErrorKind::ConnectionRefused => Err(format!(
            "{service} is down on {host} (port {port} is closed); see `mill-agent status` there"
        )),
        _ => Err(format!("{host} is down, or a firewall blocks its port {port}")),
    }
}
