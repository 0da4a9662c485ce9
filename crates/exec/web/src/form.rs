//! The fields of a query, or of a form that was posted.

use url::form_urlencoded;

#[derive(Clone, Default)]
pub(crate) struct Form(Vec<(String, String)>);

impl Form {
    pub fn parse(bytes: &[u8]) -> Self {
        Self(form_urlencoded::parse(bytes).into_owned().collect())
    }

    pub fn fields(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.fields().find(|(other, _)| *other == name).map(|(_, value)| value)
    }

    /// Empty if it is absent.
    pub fn trimmed(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default().trim()
    }

    /// Each field whose name starts so, by the rest of its name.
    pub fn starting<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.fields().filter_map(move |(name, value)| Some((name.strip_prefix(prefix)?, value)))
    }

    pub fn take(&mut self, name: &str) -> Option<String> {
        self.0.extract_if(.., |(other, _)| other == name).last().map(|(_, value)| value)
    }

    /// What a reviewer wrote, and would have to write again.
    pub fn typed(&self) -> Vec<(&str, &str)> {
        let is_typed =
            |name: &str| name == "reason" || name.starts_with("text.") || name.starts_with("title.");
        self.fields().filter(|(name, value)| is_typed(name) && !value.trim().is_empty()).collect()
    }
}

/// With its `?`, and without empty fields. It is empty if none is left.
pub(crate) fn query<'a>(fields: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let fields = fields.into_iter().filter(|(_, value)| !value.is_empty());
    let encoded = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    if encoded.is_empty() { encoded } else { format!("?{encoded}") }
}
