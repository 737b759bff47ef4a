-- On Citus, observation_log, checkpoints and decisions are distributed by `model`; the rest stay local.
-- There are no foreign keys: one from observation_log would cut bulk ingest to a quarter.

CREATE TABLE edgewatch.models (
    key         integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id          text COLLATE "C" NOT NULL UNIQUE,
    settings    jsonb NOT NULL,
    -- A backtest known only by its headline figures.
    summary     jsonb,
    created_at  timestamptz NOT NULL DEFAULT now(),
    archived_at timestamptz
);

-- Append-only, because appending is several times faster than updating. A row that is completed or
-- corrected is written again whole, with the next revision. Read it through the view `observations`.
CREATE TABLE edgewatch.observation_log (
    model     integer NOT NULL,
    revision  integer NOT NULL,
    time      timestamptz NOT NULL,
    forecast  double precision,
    realised  double precision,
    position  double precision,
    cost      double precision,
    benchmark double precision,
    alpha     double precision,
    live      boolean NOT NULL,
    -- Whether the forecast came after its deadline, or with or after its outcome.
    late      boolean,
    symbol    text COLLATE "C" NOT NULL,
    tags      jsonb,
    PRIMARY KEY (model, time, symbol, revision)
);

CREATE VIEW edgewatch.observations AS
SELECT m.id AS model, o.time, nullif(o.symbol, '') AS symbol,
       CASE WHEN o.live THEN 'live' ELSE 'backtest' END AS phase,
       o.forecast, o.realised, o.position, o.cost, o.benchmark, o.alpha, o.tags, o.late
FROM edgewatch.models m
CROSS JOIN LATERAL (
    SELECT DISTINCT ON (model, time, symbol) *
    FROM edgewatch.observation_log
    WHERE model = m.key
    ORDER BY model, time, symbol, revision DESC
) o;

-- One narrow row for each model: the lock that orders its writers, and its place in the scheduler's queue.
CREATE TABLE edgewatch.progress (
    model        integer PRIMARY KEY,
    -- Rises with every change that can move the verdict.
    version      bigint NOT NULL DEFAULT 1,
    -- Rises with every such change but new rows: settings, backtest, policy, decisions.
    epoch        bigint NOT NULL DEFAULT 1,
    -- The version that the standing covers.
    evaluated    bigint NOT NULL DEFAULT 0,
    -- Rows in observation_log, which says how much work a replay is.
    logged       bigint NOT NULL DEFAULT 0,
    backtest_end timestamptz,
    live_start   timestamptz,
    live_end     timestamptz,
    -- The last live row with an outcome. A verdict need not read the forecasts that wait beyond it.
    outcome_end  timestamptz,
    -- Whether such forecasts need no evaluation at all. They do under a pause, or with outcomes from prices.
    awaits_outcomes boolean NOT NULL DEFAULT false,
    -- When live rows last came.
    written_at   timestamptz,
    -- The earliest time written since the last claim, and before it. '1800-01-01' asks for a replay.
    changed_from timestamptz,
    claimed_from timestamptz,
    -- Set while a scheduler holds the model; `due_at` is then the end of its lease.
    claim        bigint,
    -- Claims since the last one that was finished.
    attempts     integer NOT NULL DEFAULT 0,
    due_at       timestamptz
) WITH (fillfactor = 50, autovacuum_vacuum_scale_factor = 0.05);

CREATE INDEX progress_due ON edgewatch.progress (due_at) WHERE due_at IS NOT NULL;

-- Where each model was last announced to stand.
CREATE TABLE edgewatch.standings (
    model        integer PRIMARY KEY,
    status       text NOT NULL DEFAULT 'warming_up',
    stale        boolean NOT NULL DEFAULT false,
    as_of        timestamptz,
    standing     jsonb NOT NULL,
    -- Why the last evaluation failed, if it did.
    failure      text,
    evaluated_at timestamptz
) WITH (fillfactor = 50);

-- The fold's state, so that a new period does not reread the history.
CREATE TABLE edgewatch.checkpoints (
    model       integer PRIMARY KEY,
    resume_from timestamptz NOT NULL,
    -- Rows of observation_log that resuming need not read, which says how much work is left.
    rows_spared bigint NOT NULL,
    state       bytea NOT NULL
);

-- Running sums do not compress.
ALTER TABLE edgewatch.checkpoints ALTER state SET STORAGE EXTERNAL;

CREATE TABLE edgewatch.decisions (
    model      integer NOT NULL,
    -- The model's epoch once the decision was made, which orders them.
    epoch      bigint NOT NULL,
    action     text NOT NULL,
    note       text NOT NULL,
    anchor     timestamptz,
    actor      text NOT NULL,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (model, epoch)
);

CREATE TABLE edgewatch.policy_versions (
    name       text COLLATE "C" NOT NULL,
    version    text NOT NULL,
    source     text NOT NULL,
    actor      text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (name, version)
);

-- The version of each stored policy that is in force.
CREATE TABLE edgewatch.policies (
    name    text COLLATE "C" PRIMARY KEY,
    version text NOT NULL
);

-- The code and shipped policies that the standings were computed under.
CREATE TABLE edgewatch.engine (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    version  text NOT NULL
);

CREATE TABLE edgewatch.keys (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    hash       bytea NOT NULL UNIQUE,
    name       text NOT NULL,
    role       text NOT NULL,
    -- All models when null.
    models     text[],
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);

-- Browsers that are signed in to the dashboard.
CREATE TABLE edgewatch.sessions (
    hash       bytea PRIMARY KEY,
    key        bigint NOT NULL,
    expires_at timestamptz NOT NULL
);

-- The two logs name models by id, so that they outlive a purge.
CREATE TABLE edgewatch.events (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    model      text COLLATE "C" NOT NULL,
    type       text NOT NULL,
    created_at timestamptz NOT NULL,
    body       json NOT NULL
);

CREATE INDEX events_by_model ON edgewatch.events (model, id);

CREATE TABLE edgewatch.audit (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    created_at timestamptz NOT NULL DEFAULT now(),
    actor      text NOT NULL,
    action     text NOT NULL,
    model      text COLLATE "C",
    detail     json NOT NULL
);

CREATE INDEX audit_by_model ON edgewatch.audit (model, id);
