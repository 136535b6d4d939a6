/** How the command line follows a job: both ends of it. */
@NullMarked
package dev.bobbin.job.internal.follow;

import org.jspecify.annotations.NullMarked;
