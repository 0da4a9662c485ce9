CREATE TABLE loads (
  key text PRIMARY KEY,
  run text NOT NULL,
  loaded_at timestamptz NOT NULL DEFAULT now()
);

-- Two sales can be alike in every column, so no key here could catch a second load.
CREATE TABLE sales (
  day date NOT NULL,
  shop text NOT NULL,
  sku text NOT NULL,
  amount numeric NOT NULL
);
