//! Several calls in one multipart request, as gcloud sends them. Each counts as a call of its own.

use axum::http::StatusCode;
use futures_util::future::join_all;

use crate::control::Control;
use crate::http::{Reply, Request, text};

const BOUNDARY: &str = "batch_emulated";

pub async fn answer(control: &Control, request: &Request) -> Reply {
    let Some(calls) = split(request) else {
        return Reply::error(
            400,
            "The batch is not multipart/mixed with an HTTP request in each part.",
        );
    };
    let replies = join_all(calls.iter().map(|(_, call)| super::answer(control, call))).await;
    let part = |((id, _), reply): (&(String, Request), Reply)| {
        let status = StatusCode::from_u16(reply.status).unwrap_or_default();
        let headers: String =
            reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        format!(
            "--{BOUNDARY}\r\nContent-Type: application/http\r\nContent-ID: <response-{id}>\r\n\r\n\
             HTTP/1.1 {status}\r\n{headers}\r\n{}\r\n",
            text(&reply.body)
        )
    };
    let parts: String = calls.iter().zip(replies).map(part).collect();
    Reply::new(
        200,
        &format!("multipart/mixed; boundary={BOUNDARY}"),
        format!("{parts}--{BOUNDARY}--\r\n"),
    )
}

/// Each part's Content-ID and request.
fn split(batch: &Request) -> Option<Vec<(String, Request)>> {
    let boundary = batch.header("content-type")?.split_once("boundary=")?.1.trim_matches('"');
    let body = text(&batch.body).replace("\r\n", "\n");
    let call = |part: &str| {
        let (envelope, message) = part.split_once("\n\n")?;
        let id = envelope.split_once('<')?.1.split_once('>')?.0;
        let (head, body) = message.split_once("\n\n").unwrap_or((message, ""));
        let mut words = head.split_whitespace();
        let call = axum::http::Request::builder().method(words.next()?).uri(words.next()?);
        let mut call =
            Request::new(&call.body(()).ok()?.into_parts().0, body.trim().to_owned().into());
        call.headers = batch.headers.clone();
        Some((id.to_owned(), call))
    };
    body.split(&format!("--{boundary}"))
        .skip(1)
        .take_while(|part| !part.starts_with("--"))
        .map(call)
        .collect()
}
