-- Loads the rows on stdin, unless this effect's key is already there. Either all of it is kept, or none.
\set ON_ERROR_STOP on
\getenv key HANDOFF_KEY
\getenv run HANDOFF_RUN
SET client_encoding = 'UTF8';

BEGIN;
INSERT INTO loads (key, run) VALUES (:'key', :'run') ON CONFLICT DO NOTHING;
\if :ROW_COUNT
  \copy sales (day, shop, sku, amount) FROM pstdin (FORMAT csv, HEADER match)
\endif
COMMIT;
