package dev.bobbin.job.internal.schedule;

import dev.bobbin.executor.internal.cluster.Counters;
import dev.bobbin.master.internal.MasterState;
import java.time.Duration;

/**
 * The stage runner's collaborators and settings.
 *
 * @param tries how often a task may fail
 * @param localityWait how long an executor stays idle before it takes tasks whose data is elsewhere
 * @param speculationDelay the least time before a task counts as a straggler; zero for never
 * @param maxResultBytes the limit on the encoded results of one stage together
 */
public record RunnerContext(
    Cluster cluster,
    MasterState master,
    Lineage lineage,
    Progress progress,
    Counters counters,
    int tries,
    Duration localityWait,
    Duration speculationDelay,
    long maxResultBytes) {}
