//! The URL, TLS, the user's rights, and the tables' version.

use handoff_test_support::{CommandOutput, Database, MessageTable, RUN, TestHome, assert_snapshot};

use crate::{RunningExecutor, hook, host, receiver};

fn check(home: &TestHome, url: &str) -> CommandOutput {
    home.command("executor").arg("check").env("DATABASE_URL", url).output().expect("it starts").into()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn each_sslmode_trusts_what_it_does_in_libpq() {
    let (database, server) = (Database::create(), receiver());
    let home = host(&database, &hook(&server));
    let root = |name: &str| format!("&sslrootcert={}", Database::file(&format!("{name}.crt")).display());
    // The server's certificate is for `localhost`.
    let rows = [
        ("127.0.0.1", "disable", String::new(), Ok("has no TLS")),
        ("127.0.0.1", "prefer", String::new(), Ok("takes any certificate")),
        ("127.0.0.1", "require", String::new(), Ok("takes any certificate")),
        ("127.0.0.1", "require", root("stranger"), Err("UnknownIssuer")),
        ("127.0.0.1", "verify-ca", root("root"), Ok("from a trusted root")),
        ("127.0.0.1", "verify-full", root("root"), Err("not valid for name")),
        ("localhost", "verify-full", root("root"), Ok("for that host")),
        ("localhost", "verify-full", root("stranger"), Err("UnknownIssuer")),
        ("localhost", "verify-full", "&sslrootcert=system".into(), Err("UnknownIssuer")),
        ("localhost", "verify-full", root("missing"), Err("missing.crt")),
    ];
    for (name, mode, root, expected) in rows {
        let url = format!("{}&sslmode={mode}{root}", database.url().replace("127.0.0.1", name));
        let output = check(&home, &url);
        let told = if expected.is_ok() { &output.stdout } else { &output.stderr };
        assert!(told.contains(expected.unwrap_or_else(|words| words)), "{url}: {output:#?}");
        let libpq = home.shell(&format!("psql -c 'SELECT 1' '{url}'"));
        assert_eq!([output.code == Some(0), libpq.code == Some(0)], [expected.is_ok(); 2], "{url}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_server_on_another_host_is_verified_unless_the_url_says_otherwise() {
    let (database, server) = (Database::create(), receiver());
    // `hostaddr` is what is dialled, so the name is never looked up.
    let url = database.url().replace("127.0.0.1", "db.example.org") + "&hostaddr=127.0.0.1";
    let output = check(&host(&database, &hook(&server)), &url);
    assert_snapshot!(output.stderr, @"
    error[auth]: digest: ledger: the ledger, in PostgreSQL at db.example.org:[PORT]: error performing TLS handshake: invalid peer certificate: UnknownIssuer

    hint: add `sslrootcert=FILE` to the URL, and use a host name that the server's certificate lists
    ");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_user_with_a_certificate_needs_only_select_and_insert() {
    let (database, server) = (Database::create(), receiver());
    let home = host(&database, &hook(&server));
    database
        .sql(&format!("CREATE ROLE certified LOGIN; GRANT USAGE ON SCHEMA {} TO certified", database.schema));
    let [root, certificate, key] =
        ["root.crt", "certified.crt", "certified.key"].map(|name| Database::file(name).display().to_string());
    let url =
        database.url().replace(&format!("loader:{}@127.0.0.1", Database::password()), "certified@localhost");
    let url = format!("{url}&sslrootcert={root}&sslcert={certificate}&sslkey={key}");
    let run = || RunningExecutor::start(&home, &[("DATABASE_URL", &url)]).finish();

    let output = check(&home, &url);
    assert_snapshot!(output.stderr, @"
    error[unavailable]: digest: ledger: the ledger, in PostgreSQL at localhost:[PORT]: this user may not append

    hint: run `executor ledger migrate` as the owner, and grant SELECT and INSERT
    ");
    let output = run().assert_status("deferred auth");
    assert_snapshot!(output.stderr, @"
    error[auth]: the ledger, in PostgreSQL at localhost:[PORT]: permission denied for schema [SCHEMA]

    hint: run `executor ledger migrate` as the database's owner, and grant this user SELECT and INSERT
    ");
    let output = home.executor(&["ledger", "migrate"]).assert_status("finished");
    assert_snapshot!(output.stderr, @"the tables now have version 1");
    database.sql("GRANT SELECT ON handoff_migrations TO certified; GRANT SELECT, INSERT ON handoff_records TO certified");
    run().assert_status("published");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_bad_url_is_explained_and_its_password_is_never_shown() {
    let (database, server) = (Database::create(), receiver());
    let home = host(&database, &hook(&server));
    let (good, password) = (database.url(), Database::password());
    let rows = [
        String::new(),
        good.replace(&password, "sesame"),
        good.replace(&password, "open@sesame"),
        good.replace(&password, "open@sesame/now"),
        good.replace(&password, "sesame?a=b"),
        format!("{good}&sslmode=require&sslrootcert=system"),
        good.replace(&password, "open?sesame"),
        good.replace("/postgres?", "/nothing?"),
        good.replace("postgres://", "mysql://"),
        format!("{good}&sslmode=sure"),
        format!("{good}&colour=red"),
    ];
    let mut messages = MessageTable::default();
    for url in rows {
        let output =
            RunningExecutor::start(&home, &[("DATABASE_URL", &url)]).finish().assert_status("deferred auth");
        messages.add(url.replace(&password, "PASSWORD").replace(&database.schema, "SCHEMA"), &output);
        assert!(
            !format!("{output:?}").contains("sesame") && !format!("{output:?}").contains(&password),
            "{output:#?}"
        );
    }
    assert_snapshot!(messages);
    std::fs::write(home.path("handoff.toml"), format!("ledger = '{good}'")).unwrap();
    let output = home.run().assert_status("error bad_job");
    assert_snapshot!(output.stderr, @r#"
    error[bad_job]: handoff.toml:1: `ledger`: a database's URL is a secret: write { postgres = { env = "DATABASE_URL" } }

    hint: see "Job keys" in the manual, docs/reference/job-keys.md
    "#);
    assert!(!output.stderr.contains(&password));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn keys_of_libpq_that_change_nothing_here_are_accepted() {
    let database = Database::create();
    let home = host(&database, &hook(&receiver()));
    for keys in
        ["gssencmode=disable", "gssencmode=prefer&krbsrvname=db", "client_encoding=utf8&sslcompression=0"]
    {
        let output = check(&home, &format!("{}&{keys}", database.url()));
        assert_eq!(output.code, Some(0), "{output:#?}");
    }
    let output = check(&home, &format!("{}&gssencmode=require", database.url()));
    assert_snapshot!(output.stderr, @"
    error[auth]: digest: ledger: the ledger's database, in the variable DATABASE_URL: `gssencmode` is disable or prefer: only TLS can encrypt the connection

    hint: write it as postgres://USER:PASSWORD@HOST:5432/DATABASE, with `@`, `/`, `?` and `%` in the password percent-encoded
    ");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_command_is_given_the_databases_url() {
    let database = Database::create();
    let home =
        host(&database, "[destinations.dump]\nkind = 'command'\nargv = ['sh', '-c', 'env >variables']");
    home.run().assert_status("published");
    let variables = home.read("variables");
    assert!(variables.contains("HANDOFF_KEY=") && !variables.contains("DATABASE_URL="));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn reading_makes_no_table() {
    let (database, server) = (Database::create(), receiver());
    let home = host(&database, &hook(&server));
    home.executor(&["run", RUN, "--dry-run"]).assert_status("sealed");
    assert_eq!(
        home.shell(&format!("executor list && executor show {RUN} && executor status && executor check"))
            .code,
        Some(0)
    );
    assert_eq!(database.sql("SELECT count(*) FROM pg_tables WHERE schemaname = current_schema()"), "0\n");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tables_from_a_newer_version_are_refused_by_name_and_left_alone() {
    let (database, server) = (Database::create(), receiver());
    let home = host(&database, &hook(&server));
    home.executor(&["ledger", "migrate"]).assert_status("finished");
    database.sql("INSERT INTO handoff_migrations VALUES (99)");
    let mut messages = MessageTable::default();
    for command in [&["run", RUN][..], &["ledger", "migrate"], &["ledger", "export", "copy"], &["adopt", RUN]]
    {
        let output = home.executor(command).assert_status("refused newer_format");
        messages.add(command.join(" "), &output);
    }
    assert_snapshot!(messages);
    assert_eq!(database.sql("SELECT count(*) FROM handoff_records"), "0\n");
    assert!(server.requests().is_empty() && !home.path(format!("{RUN}/publish-result.json")).exists());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_bad_last_row_is_damage_and_not_a_tear() {
    let (database, server) = (Database::create(), receiver());
    let home = host(&database, &hook(&server));
    home.run().assert_status("published");
    database.sql("UPDATE handoff_records SET line = replace(line, 'done', 'dune') WHERE seq = 2");
    let output = home.run().assert_status("failed ledger_damaged");
    assert_snapshot!(output.stderr, @"
    error[ledger_damaged]: the ledger of digest/2027-01-04T070000Z, in PostgreSQL at 127.0.0.1:[PORT], line 2: the line does not match its checksum. Only this slot is stopped

    hint: restore its rows of handoff_records, or save and delete them and take the run's own copy with `executor adopt digest/2027-01-04T070000Z`
    ");
}
