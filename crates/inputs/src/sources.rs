//! Reads an input's bytes from a file, a command or an address, up to one byte past the limit.

use encoding_rs::{Encoding, UTF_8};
use handoff_home::Home;
use handoff_process::Ending;
use handoff_schemas::{
    Problem, Slot,
    job::{Argv, Input, InputSource, Job, Setting},
};
use reqwest::header::CONTENT_TYPE;

use crate::failed;

pub struct Raw {
    pub bytes: Vec<u8>,
    pub encoding: &'static Encoding,
}

pub fn read(home: &Home, job: &Job, slot: Slot, input: &Input) -> Result<Raw, Problem> {
    let bytes = match input.source() {
        InputSource::Url(url) => return download(home, input, url),
        InputSource::Command(argv) => output_of(home, job, slot, input, argv)?,
        InputSource::File(path) => {
            handoff_home::read_file(&home.path(path), Input::BYTES_MAX).map_err(|error| {
                failed(
                    format!("{}: {error}", home.path(path).display()),
                    "check the path; it starts at the home",
                )
            })?
        }
    };
    Ok(Raw { bytes, encoding: UTF_8 })
}

fn output_of(home: &Home, job: &Job, slot: Slot, input: &Input, argv: &Argv) -> Result<Vec<u8>, Problem> {
    let command = home.command(job, slot, argv);
    let output = handoff_process::capture(command, &[], input.timeout().duration(), Input::BYTES_MAX)
        .map_err(|error| {
            let hint =
                "check that the program exists and may be run; there is no shell, and cron's PATH is short";
            failed(format!("`{}` did not start: {error}", argv.program()), hint)
        })?;
    match output.ending {
        Ending::Exited(0) | Ending::Overflowed => Ok(output.stdout),
        Ending::TimedOut(_) => {
            Err(failed(home.describe(argv.program(), &output), "raise the input's `timeout`"))
        }
        Ending::Exited(_) | Ending::Signalled(_) => Err(failed(
            home.describe(argv.program(), &output),
            "run the command in the home to see why it fails",
        )),
    }
}

fn download(home: &Home, input: &Input, url: &Setting) -> Result<Raw, Problem> {
    let unreachable = |cause: &str| {
        let hint = "check the address and its headers, or mark the input `optional`";
        failed(format!("{url}: {}", home.secrets.redact(cause)), hint)
    };
    let refused = |error| unreachable(&handoff_http::describe(error));
    let address = handoff_http::parse_url(&home.secrets.value_of(url)?).map_err(unreachable)?;
    let mut request = handoff_http::download(address, input.timeout().duration(), !input.headers.is_empty())
        .map_err(refused)?;
    for (name, value) in &input.headers {
        request = handoff_http::with_header(request, name, &home.secrets.value_of(value)?);
    }
    let response = request.send().map_err(refused)?;
    if !response.status().is_success() {
        return Err(unreachable(&format!("it answered {}", response.status())));
    }
    let media_type = response
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok()?.parse::<mime::Mime>().ok());
    let declared = media_type
        .and_then(|media_type| Encoding::for_label(media_type.get_param(mime::CHARSET)?.as_str().as_bytes()));
    let bytes = handoff_http::read_body(response, Input::BYTES_MAX).map_err(|cause| unreachable(&cause))?;
    Ok(Raw { bytes, encoding: declared.unwrap_or(UTF_8) })
}
