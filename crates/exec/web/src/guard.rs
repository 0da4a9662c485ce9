//! Signing in and out. Every request passes here before a page is chosen.

use std::sync::Arc;

use axum::{
    body::{Body, to_bytes},
    extract::{Request, State},
    http::{HeaderName, HeaderValue, Method, header},
    middleware::Next,
    response::Response,
};

use crate::{
    Site,
    access::single_header,
    chrome::Chrome,
    error_page::ErrorPage,
    form::{self, Form},
    page,
    routes::Visit,
};

pub(crate) async fn guard(State(site): State<Arc<Site>>, request: Request, next: Next) -> Response {
    let (head, body) = request.into_parts();
    let mut request = Request::from_parts(head, Body::empty());
    let is_post = request.method() == Method::POST;
    let path = site.access.path(&request).to_owned();
    let root = format!("./{}", "../".repeat(path.matches('/').count()));
    let stranger = Chrome { root: root.clone(), ..Chrome::default() };

    let mut query = Form::parse(request.uri().query().unwrap_or_default().as_bytes());
    let in_address = query.take("token");
    // It is in memory already, within its limit.
    let mut form =
        if is_post { Form::parse(&to_bytes(body, usize::MAX).await.unwrap_or_default()) } else { query };
    let offered = form.take("token").or(in_address);

    // Another site's form is not offered again after a sign-in, or the reviewer would post it.
    if let Err(refusal) = site.access.require_our_own(&request) {
        return refusal.response(&stranger, &form, false);
    }
    if is_post && path == "sign-out" {
        return sign_out(&site, &request, &root);
    }
    let admitted = match site.access.admit(&request, offered.as_deref()) {
        Ok(admitted) => admitted,
        Err(refusal) => return refusal.response(&stranger, &form, is_post),
    };

    let is_browser = single_header(&request, header::ACCEPT).is_some_and(|kinds| kinds.contains("text/html"));
    let chrome = Chrome { root, home: site.home.clone(), is_signed_in: true, reviewer: admitted.reviewer };
    let response = if admitted.cookie.is_some() && is_browser && !is_post {
        // So that the token is not left in the address bar, to be shared with a link.
        page::redirect(&format!("{}{path}{}", chrome.root, form::query(form.fields())))
    } else if let Ok(uri) = format!("/{path}").parse() {
        *request.uri_mut() = uri;
        request.extensions_mut().insert(Visit { site, chrome, form });
        next.run(request).await
    } else {
        ErrorPage::NOT_FOUND.response(&chrome, &form, false)
    };
    with_cookies(response, admitted.cookie)
}

fn sign_out(site: &Site, request: &Request, root: &str) -> Response {
    let response = with_cookies(page::redirect(root), site.access.expired_cookies(request));
    // The pages that Back would show.
    page::with_header(response, HeaderName::from_static("clear-site-data"), "\"cache\"")
}

fn with_cookies(mut response: Response, cookies: impl IntoIterator<Item = String>) -> Response {
    for cookie in cookies.into_iter().filter_map(|cookie| HeaderValue::from_str(&cookie).ok()) {
        response.headers_mut().append(header::SET_COOKIE, cookie);
    }
    response
}
