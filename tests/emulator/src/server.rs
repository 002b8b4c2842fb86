//! The way of a request: whose it is, the log, its fault, and the service that answers it.

use std::net::{SocketAddr, TcpListener};
use std::time::{Duration, Instant, SystemTime};
use std::{future, io};

use axum::Router;
use axum::body::{Body, Bytes, to_bytes};
use axum::extract::ConnectInfo;
use axum::response::Response;
use axum::serve::ListenerExt;
use futures_util::{StreamExt, stream};
use tokio::sync::watch;

use crate::cloud::LoggedRequest;
use crate::control::Control;
use crate::faults::{Effect, FaultId};
use crate::http::{Reply, Request, text, timestamp};
use crate::{admin, api, metadata};

const MAX_BODY: usize = 256 << 20;

/// Serves everything on `listener` until the future is dropped.
pub async fn serve(listener: TcpListener, control: Control) -> io::Result<()> {
    serve_for(listener, control, None).await
}

/// As `serve`; with an `owner`, every request is that VM's.
pub async fn serve_for(
    listener: TcpListener,
    control: Control,
    owner: Option<String>,
) -> io::Result<()> {
    // Connections outlive this future, so they watch for its end.
    let (_alive, ended) = watch::channel(());
    let handler = move |ConnectInfo(source), request| {
        let (control, owner, mut ended) = (control.clone(), owner.clone(), ended.clone());
        async move {
            tokio::select! {
                biased;
                _ = ended.changed() => dropped(),
                response = handle(&control, owner, source, request) => response,
            }
        }
    };
    listener.set_nonblocking(true)?;
    let listener = tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| {
        let _ = stream.set_nodelay(true);
    });
    let service =
        Router::new().fallback(handler).into_make_service_with_connect_info::<SocketAddr>();
    axum::serve(listener, service).await
}

async fn handle(
    control: &Control,
    owner: Option<String>,
    source: SocketAddr,
    request: axum::extract::Request,
) -> Response {
    let (parts, body) = request.into_parts();
    let Ok(body) = to_bytes(body, MAX_BODY).await else { return dropped() };
    let request = Request::new(&parts, body);
    if let ["_emulator", path @ ..] = request.path().as_slice() {
        return whole(admin::answer(control, &request, path).await.unwrap_or_else(|error| error));
    }
    let call = Call::log(control, request, owner, source);
    let Some((id, effect)) = call.fault.clone() else { return whole(call.serve().await) };
    let served = match effect {
        Effect::Hold | Effect::DropReply | Effect::Truncate => Some(call.serve().await),
        _ => None,
    };
    control.change(|cloud| *cloud.faults.hits.entry(id).or_default() += 1);
    let released = control.until(move |cloud| cloud.faults.is_released(id).then_some(()));
    match (effect, served) {
        (Effect::Stall, _) => future::pending().await,
        (Effect::DelayMs(ms), _) => {
            tokio::time::sleep(Duration::from_millis(ms)).await;
            whole(call.serve().await)
        }
        (Effect::Garbage, _) => whole(call.send(Reply::page(200, "Sign in to use this network."))),
        (Effect::Status { status, body }, _) => {
            let kind = if body.starts_with('{') { "application/json" } else { "text/plain" };
            whole(call.send(Reply::new(status, kind, body)))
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
                call.serve().await
            });
            late.await.map_or_else(|_| dropped(), whole)
        }
        _ => dropped(),
    }
}

/// A request that has been logged.
struct Call {
    control: Control,
    request: Request,
    vm: Option<String>,
    entry: usize,
    fault: Option<(FaultId, Effect)>,
}

impl Call {
    fn log(control: &Control, request: Request, owner: Option<String>, source: SocketAddr) -> Self {
        let (vm, entry, fault) = control.change(|cloud| {
            let by_token = api::auth::token(cloud, &request).map(|token| token.vm.clone());
            let vm = by_token.or(owner).or_else(|| cloud.machine_at(source.ip()));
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
        let answer = match self.is_metadata() {
            true => metadata::answer(&self.control, &self.request, self.vm.as_deref()).await,
            false => api::answer(&self.control, &self.request).await,
        };
        self.send(answer.unwrap_or_else(|error| error))
    }

    fn send(&self, reply: Reply) -> Reply {
        self.control.change(|cloud| {
            let index = self.entry.checked_sub(cloud.log_start);
            if let Some(entry) = index.and_then(|index| cloud.log.get_mut(index)) {
                entry.status = Some(reply.status);
            }
        });
        if self.is_metadata() { metadata::stamp(reply) } else { reply }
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
