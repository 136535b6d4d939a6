/** The executor process: it runs the tasks that the stage runner sends. */
@NullMarked
package dev.bobbin.executor.internal.task;

import org.jspecify.annotations.NullMarked;
