CREATE TABLE handoff_migrations (
    version integer PRIMARY KEY,
    applied_at timestamptz NOT NULL DEFAULT now()
);

-- Rows are only ever inserted. The key is what makes an append conditional.
CREATE TABLE handoff_records (
    job text COLLATE "C" NOT NULL,
    slot text COLLATE "C" NOT NULL,
    seq integer NOT NULL,
    -- The line of a file ledger, byte for byte, without its line break.
    line text NOT NULL,
    -- The order of arrival, which shows whether a job has moved on since a claim was taken.
    arrival bigint GENERATED ALWAYS AS IDENTITY,
    -- The claim under which it was appended. An imported line has none.
    claim bigint,
    -- For an intent: who is sending, and the time by which that process has stopped.
    sender text,
    lease_end timestamptz,
    PRIMARY KEY (job, slot, seq)
);

CREATE INDEX handoff_records_arrival ON handoff_records (job, arrival);
CREATE INDEX handoff_records_lease ON handoff_records (job, lease_end) WHERE lease_end IS NOT NULL;
