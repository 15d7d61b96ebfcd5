//! A scripted stand-in for the Messages API, on loopback.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

/// The lane of the conversation that the person started.
pub const MAIN: &str = "main";

#[derive(Debug, Clone)]
pub enum Reply {
    /// Ends the turn.
    Text(String),
    Tool(&'static str, Value),
    /// An error that the client does not retry.
    Refusal,
    /// Never answers, which leaves time to press Esc.
    Silence,
}

pub fn say(text: &str) -> Reply {
    Reply::Text(text.to_owned())
}

pub fn bash(command: &str) -> Reply {
    Reply::Tool("Bash", json!({"command": command}))
}

pub fn skill(name: &str) -> Reply {
    Reply::Tool("Skill", json!({"skill": name}))
}

pub fn read(path: &Path) -> Reply {
    Reply::Tool("Read", json!({"file_path": path}))
}

pub fn write(path: &Path, content: &str) -> Reply {
    Reply::Tool("Write", json!({"file_path": path, "content": content}))
}

pub fn edit(path: &Path, old: &str, new: &str) -> Reply {
    Reply::Tool("Edit", json!({"file_path": path, "old_string": old, "new_string": new}))
}

/// Hands `prompt` to a subagent and waits for it.
pub fn delegate(agent: &str, prompt: &str) -> Reply {
    let input = json!({"description": "help", "prompt": prompt, "subagent_type": agent, "run_in_background": false});
    Reply::Tool("Agent", input)
}

#[derive(Default)]
struct Lane {
    name: String,
    replies: VecDeque<Reply>,
    /// For each request, what had been added to the conversation since the model last spoke.
    heard: Vec<String>,
}

#[derive(Default)]
struct Script {
    lanes: Vec<Lane>,
    answered: usize,
    unanswered: Vec<Request>,
}

#[derive(Clone)]
pub struct Model {
    pub port: u16,
    script: Arc<Mutex<Script>>,
}

impl Model {
    pub fn start() -> Self {
        let server = Server::http("127.0.0.1:0").unwrap();
        let model = Self { port: server.server_addr().to_ip().unwrap().port(), script: Arc::default() };
        model.script(MAIN, []);
        let script = model.script.clone();
        thread::spawn(move || server.incoming_requests().for_each(|request| script.lock().unwrap().answer(request)));
        model
    }

    /// Queues replies. A request belongs to the lane whose name is in its first message, else to `MAIN`.
    pub fn script(&self, lane: &str, replies: impl IntoIterator<Item = Reply>) {
        self.with_lane(lane, |lane| lane.replies.extend(replies));
    }

    pub fn heard(&self, lane: &str) -> Vec<String> {
        self.with_lane(lane, |lane| lane.heard.clone())
    }

    /// How many of the lane's replies were never asked for.
    pub fn unused(&self, lane: &str) -> usize {
        self.with_lane(lane, |lane| lane.replies.len())
    }

    fn with_lane<T>(&self, name: &str, act: impl FnOnce(&mut Lane) -> T) -> T {
        let lanes = &mut self.script.lock().unwrap().lanes;
        let position = lanes.iter().position(|lane| lane.name == name).unwrap_or_else(|| {
            lanes.push(Lane { name: name.to_owned(), ..Lane::default() });
            lanes.len() - 1
        });
        act(&mut lanes[position])
    }
}

impl Script {
    fn answer(&mut self, mut request: Request) {
        let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
        if request.url().split('?').next() != Some("/v1/messages") {
            return respond(request, 200, "application/json", json!({"input_tokens": 100}).to_string());
        }
        self.answered += 1;
        let block = match self.next_reply(&body) {
            Reply::Text(text) => json!({"type": "text", "text": text}),
            Reply::Tool(name, input) => {
                json!({"type": "tool_use", "id": format!("toolu_{:04}", self.answered), "name": name, "input": input})
            }
            Reply::Refusal => {
                let error = json!({"type": "error", "error": {"type": "invalid_request_error", "message": "scripted"}});
                return respond(request, 400, "application/json", error.to_string());
            }
            Reply::Silence => return self.unanswered.push(request),
        };
        let message = json!({
            "id": format!("msg_{:04}", self.answered), "type": "message", "role": "assistant", "model": body["model"],
            "stop_reason": if block["type"] == "text" { "end_turn" } else { "tool_use" },
            "content": [block], "usage": {
                "input_tokens": 100, "output_tokens": 7, "cache_read_input_tokens": 3000, "cache_creation_input_tokens": 50,
                "cache_creation": {"ephemeral_5m_input_tokens": 20, "ephemeral_1h_input_tokens": 30},
            },
        });
        match body["stream"] == true {
            true => respond(request, 200, "text/event-stream", stream(message)),
            false => respond(request, 200, "application/json", message.to_string()),
        }
    }

    /// A lane that has run out ends every turn.
    fn next_reply(&mut self, body: &Value) -> Reply {
        // Titles and other side requests come without tools.
        let (Some(messages), Some(_)) = (body["messages"].as_array(), body["tools"].get(0)) else { return say("done") };
        let first = text_of(&messages[0]);
        let position = self.lanes.iter().position(|lane| lane.name != MAIN && first.contains(&lane.name));
        let lane = &mut self.lanes[position.unwrap_or(0)];
        let news = messages.rsplit(|message| message["role"] == "assistant").next().unwrap_or_default();
        lane.heard.push(news.iter().map(text_of).collect());
        lane.replies.pop_front().unwrap_or_else(|| say("done"))
    }
}

fn text_of(content: &Value) -> String {
    match content {
        Value::String(text) => format!("{text}\n"),
        Value::Array(blocks) => blocks.iter().map(text_of).collect(),
        Value::Object(block) => ["text", "content"].iter().filter_map(|key| block.get(*key)).map(text_of).collect(),
        _ => String::new(),
    }
}

/// A message of one block as server-sent events.
fn stream(mut message: Value) -> String {
    let (mut block, stop_reason) = (message["content"][0].take(), message["stop_reason"].take());
    message["content"] = json!([]);
    let delta = if block["type"] == "text" {
        json!({"type": "text_delta", "text": std::mem::replace(&mut block["text"], json!(""))})
    } else {
        json!({"type": "input_json_delta", "partial_json": std::mem::replace(&mut block["input"], json!({})).to_string()})
    };
    let events = [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 7}}),
        json!({"type": "message_stop"}),
    ];
    events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())).collect()
}

fn respond(request: Request, status: u16, kind: &str, body: String) {
    let header = Header::from_bytes("content-type", kind).unwrap();
    // The client may have hung up.
    let _ = request.respond(Response::from_string(body).with_status_code(status).with_header(header));
}
