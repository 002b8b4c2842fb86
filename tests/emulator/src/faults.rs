//! Scripted and random faults: which request suffers what.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::http::{Request, text};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Effect {
    /// Closes the connection; the request has no effect.
    Drop,
    /// Carries the request out, then closes the connection with no reply.
    DropReply,
    /// Never answers; the request has no effect.
    Stall,
    /// Waits, then serves the request.
    DelayMs(u64),
    /// Carries the request out at once, and waits before it replies.
    DelayReplyMs(u64),
    /// Carries the request out, sends half of the body and closes the connection.
    Truncate,
    /// Answers 200 with a web page, as a proxy would; the request has no effect.
    Garbage,
    /// Answers with this; the request has no effect.
    Status { status: u16, body: String },
    /// Carries the request out, and keeps the reply until the fault is released.
    Hold,
    /// Keeps the request until the fault is released, then carries it out.
    HoldRequest,
}

impl Effect {
    pub fn status(status: u16, body: &str) -> Self {
        Self::Status { status, body: body.into() }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    pub effect: Effect,
    /// A substring of the path and query as sent.
    #[serde(default)]
    pub path: String,
    pub method: Option<String>,
    /// A substring of the request's body.
    pub body: Option<String>,
    pub vm: Option<String>,
    /// How many matching requests pass first.
    #[serde(default)]
    pub after: u32,
    /// None is for ever.
    pub times: Option<u32>,
}

impl Fault {
    pub fn on(path: &str, effect: Effect) -> Self {
        Self {
            effect,
            path: path.into(),
            method: None,
            body: None,
            vm: None,
            after: 0,
            times: None,
        }
    }

    pub fn method(self, method: &str) -> Self {
        Self { method: Some(method.into()), ..self }
    }

    pub fn body(self, substring: &str) -> Self {
        Self { body: Some(substring.into()), ..self }
    }

    pub fn vm(self, name: &str) -> Self {
        Self { vm: Some(name.into()), ..self }
    }

    pub fn after(self, after: u32) -> Self {
        Self { after, ..self }
    }

    pub fn times(self, times: u32) -> Self {
        Self { times: Some(times), ..self }
    }

    fn matches(&self, request: &Request, vm: Option<&str>) -> bool {
        self.times != Some(0)
            && request.target.contains(&self.path)
            && self.method.as_ref().is_none_or(|method| *method == request.method)
            && self.vm.as_deref().is_none_or(|name| Some(name) == vm)
            && self.body.as_ref().is_none_or(|part| text(&request.body).contains(part))
    }
}

/// Transient faults of every kind, drawn from a seed.
#[derive(Clone, Debug)]
pub struct RandomFaults {
    pub seed: u64,
    /// The share of requests that suffer, from 0 to 1.
    pub rate: f64,
    /// For how many requests the faults last. None is for ever.
    pub for_requests: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub struct FaultId(pub u64);

#[derive(Default)]
pub struct Faults {
    scripted: Vec<(FaultId, Fault)>,
    random: Option<(RandomFaults, fastrand::Rng)>,
    active: HashSet<FaultId>,
    /// Requests that have met each fault; for a hold, that are or were held by it.
    pub hits: HashMap<FaultId, usize>,
}

impl Faults {
    pub fn add(&mut self, id: FaultId, fault: Fault) {
        self.active.insert(id);
        self.scripted.push((id, fault));
    }

    pub fn set_random(&mut self, random: RandomFaults) {
        let rng = fastrand::Rng::with_seed(random.seed);
        self.random = Some((random, rng));
    }

    pub fn release(&mut self, id: FaultId) {
        self.active.remove(&id);
        self.scripted.retain(|(other, _)| *other != id);
    }

    pub fn is_released(&self, id: FaultId) -> bool {
        !self.active.contains(&id)
    }

    /// The oldest scripted fault that matches, else perhaps a random one.
    pub fn draw(&mut self, request: &Request, vm: Option<&str>) -> Option<(FaultId, Effect)> {
        for (id, fault) in self.scripted.iter_mut().filter(|(_, fault)| fault.matches(request, vm))
        {
            if fault.after > 0 {
                fault.after -= 1;
                continue;
            }
            fault.times = fault.times.map(|times| times - 1);
            return Some((*id, fault.effect.clone()));
        }
        let (random, rng) = self.random.as_mut()?;
        if let Some(left) = &mut random.for_requests {
            *left = left.checked_sub(1)?;
        }
        if rng.f64() >= random.rate {
            return None;
        }
        let effect = match rng.u8(0..9) {
            0 => Effect::Drop,
            1 => Effect::DropReply,
            2 => Effect::Stall,
            3 => Effect::DelayMs(rng.u64(1..300)),
            4 => Effect::Truncate,
            5 => Effect::Garbage,
            6 => Effect::status(429, "Too many requests."),
            7 => Effect::status(500, "Internal error."),
            _ => Effect::status(503, "Service unavailable."),
        };
        Some((FaultId::default(), effect))
    }
}
