//! Times one prompt and one reply, as `benchmarks/embedded-model.sh` needs them.
//!
//! Usage: `speed MODEL THREADS PROMPT_TOKENS REPLY_TOKENS`, where MODEL is a path or a Hugging Face
//! name. Prints tokens read a second, tokens written a second, seconds to load, and peak memory in
//! MiB (on Linux). Writing includes the grammar and sampling.

use std::{
    env,
    error::Error,
    fs,
    path::Path,
    time::{Duration, Instant},
};

use handoff_inference::{
    ChatMessage, ChatRole, GenerateRequest, Generator, Grammar, LogitBias, ModelSource, PrefillProgress,
};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [model, threads, prompt_tokens, reply_tokens] = arguments.as_slice() else {
        return Err("usage: speed MODEL THREADS PROMPT_TOKENS REPLY_TOKENS".into());
    };
    let source = if Path::new(model).exists() {
        ModelSource::Path(model.into())
    } else {
        ModelSource::Hub(model.clone())
    };

    let load_start = Instant::now();
    let mut generator = Generator::load(&source, Some(threads.parse()?))?;
    let load_seconds = load_start.elapsed().as_secs_f64();

    // The prompt's last token is read as the first step of writing, so it comes on top.
    let messages = prompt_of(&generator, prompt_tokens.parse::<usize>()? + 1)?;
    let request = GenerateRequest {
        messages: &messages,
        reply_start: "",
        // Never matches before the limit, and never forces a token.
        grammar: &Grammar::Regex("[A-Za-z ,.]{100000}".into()),
        tokens_max: reply_tokens.parse()?,
        temperature: 0.7,
        repeat_penalty: 1.1,
        logit_bias: LogitBias::NONE,
        seed: 1,
        deadline: Instant::now() + Duration::from_secs(3600),
    };
    let read_start = Instant::now();
    let mut read_end = read_start;
    let mut read_tokens = 0;
    let reply = generator.generate(&request, &mut |PrefillProgress { done, .. }| {
        read_end = Instant::now();
        read_tokens = done;
    })?;
    let writes = reply.reply_tokens as f64 / read_end.elapsed().as_secs_f64();
    let reads = read_tokens as f64 / (read_end - read_start).as_secs_f64();
    let memory = peak_memory_mib().map_or("unknown".into(), |mib| mib.to_string());
    println!("{reads:.1} {writes:.1} {load_seconds:.1} {memory}");
    Ok(())
}

/// Each repeated word is one token.
fn prompt_of(generator: &Generator, tokens: usize) -> Result<[ChatMessage; 1], Box<dyn Error>> {
    let message = |words| {
        [ChatMessage { role: ChatRole::User, text: format!("Write a story{}", " now".repeat(words)) }]
    };
    let bare_tokens = generator.prompt_tokens(&message(0), "")?;
    Ok(message(
        tokens.checked_sub(bare_tokens).ok_or("the chat template alone is longer than PROMPT_TOKENS")?,
    ))
}

fn peak_memory_mib() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.trim().strip_suffix(" kB")?;
    Some(kib.parse::<u64>().ok()? / 1024)
}
