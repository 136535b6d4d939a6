/**
 * Decides which task runs where, and what to recompute after a loss. It has no thread or socket.
 */
@NullMarked
package dev.bobbin.job.internal.schedule;

import org.jspecify.annotations.NullMarked;
