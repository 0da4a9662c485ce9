//! Opens a verdict file: its statement, and the key that signed it.
//!
//! This shows only that the holder of some key said so. Whether that key is trusted is for the policy.

use handoff_schemas::{json, text};
use handoff_store::SealedRun;
use ssh_key::{HashAlg, PublicKey, SshSig, public::KeyData};

use crate::{NAMESPACE, Statement};

const SIGNATURE_END: &str = "-----END SSH SIGNATURE-----";

pub(crate) struct Opened {
    pub statement: Statement,
    /// A key or a certificate.
    pub signer: Option<KeyData>,
}

/// The error says why the file counts for nothing.
pub(crate) fn open(bytes: &[u8], run: &SealedRun) -> Result<Opened, String> {
    let unreadable =
        |cause: String| format!("it cannot be read as a verdict: {}", text::shorten(&cause, 200));
    // Mail and editors change how lines end. What is signed always ends each with one LF.
    let file = text::decode(bytes).map_err(|error| unreadable(error.to_string()))?;
    let file = file.lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
    let (armour, rest) = file.split_at(file.find(SIGNATURE_END).map_or(0, |at| at + SIGNATURE_END.len()));
    // A reason may quote that line, and a signature always comes first.
    let (armour, rest) = if file.trim_start().starts_with('{') { ("", &*file) } else { (armour, rest) };
    let is_bare = !armour.is_empty() && rest.trim().is_empty();
    let signed =
        if is_bare { json::line(&Statement::bare_approval(run)) } else { format!("{}\n", rest.trim()) };

    let statement: Statement =
        json::read(signed.as_bytes()).map_err(|error| unreadable(error.to_string()))?;
    statement.require_about(run)?;
    if armour.is_empty() {
        return Ok(Opened { statement, signer: None });
    }
    let signature = SshSig::from_pem(armour.trim_start())
        .map_err(|error| format!("its signature cannot be read: {error}"))?;
    if signature.namespace() != NAMESPACE {
        let namespace = text::quote(signature.namespace());
        return Err(format!("it was signed for the namespace {namespace}, not \"{NAMESPACE}\""));
    }
    verify(&signature, &signed).map_err(|_| {
        if is_bare {
            "its signature is not over an approval of this run: it is forged, or copied from another run"
        } else {
            "its signature does not match its text: it is forged, or was changed after it was signed"
        }
    })?;
    Ok(Opened { statement, signer: Some(signature.public_key().clone()) })
}

fn verify(signature: &SshSig, signed: &str) -> ssh_key::Result<()> {
    // ssh-key cannot verify with a certificate, only with the key inside it.
    let key = plain_key(signature.public_key());
    let by_key = SshSig::new(key.clone(), NAMESPACE, signature.hash_alg(), signature.signature().clone())?;
    PublicKey::from(key.clone()).verify(NAMESPACE, signed.as_bytes(), &by_key)
}

fn plain_key(signer: &KeyData) -> &KeyData {
    signer.certificate().map_or(signer, |certificate| certificate.public_key())
}

/// As `ssh-keygen -l` prints it.
pub(crate) fn fingerprint(signer: &KeyData) -> String {
    plain_key(signer).fingerprint(HashAlg::Sha256).to_string()
}
