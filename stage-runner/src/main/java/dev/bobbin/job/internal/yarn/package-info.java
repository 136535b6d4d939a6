/** The ApplicationMaster of a job, and its executors' containers. */
@NullMarked
package dev.bobbin.job.internal.yarn;

import org.jspecify.annotations.NullMarked;
