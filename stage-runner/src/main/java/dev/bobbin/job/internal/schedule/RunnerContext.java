package dev.bobbin.job.internal.schedule;

import dev.bobbin.executor.internal.cluster.Counters;
import dev.bobbin.master.internal.MasterState;
import java.time.Duration;

/**
 * What the stage runner works with.
 *
 * @param tries how often a task may fail
 * @param localityWait how long an executor stays idle before it takes tasks whose data is elsewhere
 * @param speculationDelay how long a task runs at least before it counts as a straggler; zero for
 *     never
 * @param maxResultBytes what the results of one stage may take together, encoded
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
