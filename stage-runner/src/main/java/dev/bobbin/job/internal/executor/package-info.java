/** The executor process: it runs the tasks that the stage runner sends. */
@NullMarked
package dev.bobbin.job.internal.executor;

import org.jspecify.annotations.NullMarked;
