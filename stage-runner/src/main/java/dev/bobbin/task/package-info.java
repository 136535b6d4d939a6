/** What the code of a task sees while it runs in an executor. */
@NullMarked
package dev.bobbin.task;

import org.jspecify.annotations.NullMarked;
