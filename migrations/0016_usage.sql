-- What each agent's launches came to on one day, in its team's zone.
CREATE TABLE usage (
    team TEXT NOT NULL,
    day TEXT NOT NULL,
    agent TEXT NOT NULL,
    -- Empty outside check-ins.
    checkin TEXT NOT NULL,
    launches BIGINT NOT NULL,
    with_cost BIGINT NOT NULL,
    micro_usd BIGINT NOT NULL,
    saved BIGINT NOT NULL,
    PRIMARY KEY (team, day, agent, checkin)
);
