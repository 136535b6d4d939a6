/** Carries a job's progress and output from the driver to the command line. */
@NullMarked
package dev.bobbin.job.internal.follow;

import org.jspecify.annotations.NullMarked;
