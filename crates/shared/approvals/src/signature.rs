//! Opens a verdict file: its statement, and the key that signed it.
//!
//! This shows only that the holder of some key said so. Whether that key is trusted is for the policy.

use handoff_schemas::{json, text};
use handoff_store::SealedRun;
use ssh_key::{HashAlg, PublicKey, SshSig, public::KeyData};

use crate::{NAMESPACE, Statement, error::VerdictError, statement::require_about};

const SIGNATURE_END: &str = "-----END SSH SIGNATURE-----";

pub(crate) struct SignedStatement {
    pub statement: Statement,
    /// A key or a certificate.
    pub signer: Option<KeyData>,
}

pub(crate) fn open(bytes: &[u8], run: &SealedRun) -> Result<SignedStatement, VerdictError> {
    let (armour, line) = split(bytes)?;
    let is_bare = !armour.is_empty() && line.trim().is_empty();
    let signed = if is_bare { json::line(&Statement::bare_approval(run)) } else { line };
    let statement: Statement =
        json::read(signed.as_bytes()).map_err(|error| VerdictError::Malformed(error.to_string()))?;
    require_about(run, &statement.job, statement.run, statement.seal)?;
    match signer(&armour, &signed) {
        Err(VerdictError::BadSignature) if is_bare => Err(VerdictError::BadBareSignature),
        signer => Ok(SignedStatement { statement, signer: signer? }),
    }
}

/// A file's signature, which may be empty, and the line that it is over.
pub(crate) fn split(bytes: &[u8]) -> Result<(String, String), VerdictError> {
    // Mail and editors change how lines end. What is signed always ends each with one LF.
    let file = text::decode(bytes).map_err(|error| VerdictError::Malformed(error.to_string()))?;
    let file = file.lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
    let (armour, rest) = file.split_at(file.find(SIGNATURE_END).map_or(0, |at| at + SIGNATURE_END.len()));
    // A reason may quote that line, and a signature always comes first.
    let (armour, rest) = if file.trim_start().starts_with('{') { ("", &*file) } else { (armour, rest) };
    Ok((armour.trim_start().into(), format!("{}\n", rest.trim())))
}

pub(crate) fn signer(armour: &str, signed: &str) -> Result<Option<KeyData>, VerdictError> {
    if armour.is_empty() {
        return Ok(None);
    }
    let signature = SshSig::from_pem(armour).map_err(VerdictError::MalformedSignature)?;
    if signature.namespace() != NAMESPACE {
        return Err(VerdictError::OtherNamespace(signature.namespace().into()));
    }
    verify(&signature, signed).map_err(|_| VerdictError::BadSignature)?;
    Ok(Some(signature.public_key().clone()))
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
