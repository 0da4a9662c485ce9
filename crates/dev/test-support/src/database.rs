//! A schema of its own on the PostgreSQL that `.ci/parts/with-postgres` starts. It is read with `psql`.

use std::{
    env,
    io::Write,
    path::PathBuf,
    process::{self, Command, Stdio},
    sync::atomic::{AtomicUsize, Ordering},
};

#[derive(Clone, Debug)]
pub struct Database {
    pub schema: String,
}

fn setting(name: &str) -> String {
    let variable = format!("HANDOFF_TEST_POSTGRES_{name}");
    env::var(&variable)
        .unwrap_or_else(|_| panic!("{variable} is not set: run this under .ci/parts/with-postgres"))
}

impl Database {
    pub fn create() -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let database =
            Self { schema: format!("test_{}_{}", process::id(), COUNT.fetch_add(1, Ordering::SeqCst)) };
        database.sql(&format!("DROP SCHEMA IF EXISTS {0} CASCADE; CREATE SCHEMA {0}", database.schema));
        database
    }

    pub fn address() -> String {
        format!("127.0.0.1:{}", setting("PORT"))
    }

    pub fn password() -> String {
        setting("PASSWORD")
    }

    /// One of the server's files: a certificate, or `pg_ctl` for it.
    pub fn file(name: &str) -> PathBuf {
        PathBuf::from(setting("FOLDER")).join(name)
    }

    /// It ends in a query, to which `&key=value` can be added.
    pub fn url(&self) -> String {
        let (password, address, schema) = (Self::password(), Self::address(), &self.schema);
        format!("postgres://loader:{password}@{address}/postgres?options=-csearch_path%3D{schema}")
    }

    /// The rows, one a line, with `|` between columns.
    #[track_caller]
    pub fn sql(&self, statements: &str) -> String {
        let mut psql = Command::new("psql");
        psql.args(["-qAtX", "-v", "ON_ERROR_STOP=1", &format!("{}&sslmode=disable", self.url())]);
        psql.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut psql = psql.spawn().expect("psql starts");
        psql.stdin.take().expect("a pipe").write_all(statements.as_bytes()).expect("psql reads");
        let output = psql.wait_with_output().expect("psql ends");
        assert!(output.status.success(), "{statements}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).expect("the rows are text")
    }

    /// As [`Database::sql`], with no rows while the executor has not made its tables.
    #[track_caller]
    pub fn sql_on_records(&self, statements: &str) -> String {
        self.sql(&format!(
            "SELECT to_regclass('handoff_records') IS NOT NULL AS made \\gset\n\\if :made\n{statements};\n\\endif"
        ))
    }
}
