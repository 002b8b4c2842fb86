//! The way of a request: whose it is, the log, its fault, and the service that answers it.

use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr, TcpListener};
use std::time::{Duration, Instant, SystemTime};
use std::{future, io};

use axum::body::{Body, Bytes, to_bytes};
use axum::response::Response;
use futures_util::{StreamExt, stream};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpSocket;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

use crate::cloud::{Cloud, LoggedRequest};
use crate::control::Control;
use crate::faults::{Effect, FaultId};
use crate::http::{Reply, Request, text, timestamp};
use crate::tls::TlsIdentity;
use crate::{admin, api, metadata};

const MAX_BODY: usize = 256 << 20;
/// Thousands of VMs may connect at once.
const BACKLOG: u32 = 8192;

/// A bound socket, and how it is served.
pub struct Port {
    socket: TcpListener,
    owner: Option<String>,
    tls: Option<TlsAcceptor>,
}

impl Port {
    pub fn new(socket: TcpListener) -> Self {
        Self { socket, owner: None, tls: None }
    }

    pub(crate) fn with_tls(self, identity: &TlsIdentity) -> io::Result<Self> {
        Ok(Self { tls: Some(identity.acceptor()?), ..self })
    }

    /// With an owner, every request is that VM's.
    pub(crate) fn owned_by(self, owner: Option<String>) -> Self {
        Self { owner, ..self }
    }
}

/// Where a connection comes from, and where it went.
#[derive(Clone)]
struct Peer {
    owner: Option<String>,
    source: SocketAddr,
    destination: SocketAddr,
}

/// Serves everything on the port. Dropping the future closes the port and its connections.
pub async fn serve(port: Port, control: Control) -> io::Result<()> {
    port.socket.set_nonblocking(true)?;
    let listener = TcpSocket::from_std_stream(std::os::fd::OwnedFd::from(port.socket).into())
        .listen(BACKLOG)?;
    let mut connections = JoinSet::new();
    loop {
        let (stream, source) = match listener.accept().await {
            Ok(accepted) => accepted,
            Err(error) => {
                // Out of descriptors, as a rule. Some may be closed soon.
                eprintln!("gce-emulator: cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_secs(1)).await;
                continue;
            }
        };
        while connections.try_join_next().is_some() {}
        let (owner, tls, control) = (port.owner.clone(), port.tls.clone(), control.clone());
        connections.spawn(async move {
            stream.set_nodelay(true)?;
            let peer = Peer { owner, source, destination: stream.local_addr()? };
            match tls {
                Some(tls) => converse(tls.accept(stream).await?, &peer, &control).await,
                None => converse(stream, &peer, &control).await,
            }
        });
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    peer: &Peer,
    control: &Control,
) -> io::Result<()> {
    let service =
        service_fn(|request| async { Ok::<_, Infallible>(handle(control, peer, request).await) });
    http1::Builder::new()
        .serve_connection(TokioIo::new(stream), service)
        .await
        .map_err(io::Error::other)
}

async fn handle(control: &Control, peer: &Peer, request: hyper::Request<Incoming>) -> Response {
    let (parts, body) = request.into_parts();
    let Ok(body) = to_bytes(Body::new(body), MAX_BODY).await else { return dropped() };
    let request = Request::new(&parts, body);
    if let ["_emulator", path @ ..] = request.path().as_slice() {
        return whole(admin::answer(control, &request, path).await.unwrap_or_else(|error| error));
    }
    let exchange = Exchange::log(control, request, peer);
    let Some((id, effect)) = exchange.fault.clone() else { return whole(exchange.serve().await) };
    let served = match effect {
        Effect::Hold | Effect::DelayReplyMs(_) | Effect::DropReply | Effect::Truncate => {
            Some(exchange.serve().await)
        }
        _ => None,
    };
    control.change(|cloud| *cloud.faults.hits.entry(id).or_default() += 1);
    let released = control.until(move |cloud| cloud.faults.is_released(id).then_some(()));
    match (effect, served) {
        (Effect::Stall, _) => future::pending().await,
        (Effect::DelayMs(ms), _) => {
            tokio::time::sleep(Duration::from_millis(ms)).await;
            whole(exchange.serve().await)
        }
        (Effect::DelayReplyMs(ms), Some(reply)) => {
            tokio::time::sleep(Duration::from_millis(ms)).await;
            whole(reply)
        }
        (Effect::Garbage, _) => {
            whole(exchange.send(Reply::page(200, "Sign in to use this network.")))
        }
        (Effect::Status { status, body }, _) => {
            let kind = if body.starts_with('{') { "application/json" } else { "text/plain" };
            let reply = Reply::new(status, kind, body);
            whole(exchange.send(if exchange.is_metadata() {
                metadata::stamp(reply)
            } else {
                reply
            }))
        }
        (Effect::Truncate, Some(reply)) => truncated(reply),
        (Effect::Hold, Some(reply)) => {
            released.await;
            whole(reply)
        }
        (Effect::HoldRequest, _) => {
            // In a task of its own: a late request arrives even if its sender has given up.
            let control = control.clone();
            let late = tokio::spawn(async move {
                control.until(|cloud| cloud.faults.is_released(id).then_some(())).await;
                exchange.serve().await
            });
            late.await.map_or_else(|_| dropped(), whole)
        }
        _ => dropped(),
    }
}

/// The VM that sent a request.
fn sender(cloud: &Cloud, request: &Request, peer: &Peer) -> Option<String> {
    let by_address = || {
        let by_loopback = match peer.destination.ip().to_canonical() {
            IpAddr::V4(address) => cloud.machines.with_loopback(address),
            IpAddr::V6(_) => None,
        };
        let machine = by_loopback.or_else(|| cloud.machines.at(peer.source.ip()))?;
        Some(machine.spec.name.clone())
    };
    (api::auth::token(cloud, request).map(|token| token.vm.clone()))
        .or_else(|| request.header("x-emulator-vm").map(Into::into))
        .or_else(|| peer.owner.clone())
        .or_else(by_address)
}

/// A request that has been logged.
struct Exchange {
    control: Control,
    request: Request,
    vm: Option<String>,
    entry: usize,
    fault: Option<(FaultId, Effect)>,
}

impl Exchange {
    fn log(control: &Control, request: Request, peer: &Peer) -> Self {
        let (vm, entry, fault) = control.record(|cloud| {
            let vm = sender(cloud, &request, peer);
            let fault = cloud.faults.draw(&request, vm.as_deref());
            let entry = cloud.log_start + cloud.log.len();
            cloud.log.push(LoggedRequest {
                at: Instant::now(),
                time: timestamp(SystemTime::now()),
                vm: vm.clone(),
                method: request.method.clone(),
                path: request.target.clone(),
                headers: request.headers.clone(),
                body: text(&request.body),
                status: None,
                faulted: fault.is_some(),
            });
            (vm, entry, fault)
        });
        Self { control: control.clone(), request, vm, entry, fault }
    }

    fn is_metadata(&self) -> bool {
        matches!(self.request.path().as_slice(), [""] | ["computeMetadata", ..])
    }

    async fn serve(&self) -> Reply {
        let Self { control, request, .. } = self;
        self.send(match request.path().as_slice() {
            _ if self.is_metadata() => metadata::answer(control, request, self.vm.as_deref()).await,
            ["batch", ..] => api::batch::answer(control, request).await,
            _ => api::answer(control, request).await,
        })
    }

    fn send(&self, reply: Reply) -> Reply {
        self.control.record(|cloud| {
            let index = self.entry.checked_sub(cloud.log_start);
            if let Some(entry) = index.and_then(|index| cloud.log.get_mut(index)) {
                entry.status = Some(reply.status);
            }
        });
        reply
    }
}

fn whole(mut reply: Reply) -> Response {
    let body = Body::from(std::mem::take(&mut reply.body));
    response(reply, body)
}

fn truncated(mut reply: Reply) -> Response {
    let length = reply.body.len();
    reply.body.truncate(length / 2);
    let half = stream::iter([Ok(Bytes::from(std::mem::take(&mut reply.body)))]);
    let cut = stream::once(async {
        // Yielding lets the first half reach the socket before the error closes it.
        tokio::task::yield_now().await;
        Err(io::Error::other("truncated"))
    });
    let length = length.max(1).to_string();
    response(reply.with("content-length", length), Body::from_stream(half.chain(cut)))
}

/// A body that fails at once closes the connection before even the head is sent.
fn dropped() -> Response {
    Response::new(Body::from_stream(stream::iter([Err::<Bytes, _>(io::Error::other("dropped"))])))
}

fn response(reply: Reply, body: Body) -> Response {
    let builder = Response::builder().status(reply.status);
    let builder =
        reply.headers.into_iter().fold(builder, |to, (name, value)| to.header(name, value));
    builder.body(body).unwrap_or_else(|_| dropped())
}
