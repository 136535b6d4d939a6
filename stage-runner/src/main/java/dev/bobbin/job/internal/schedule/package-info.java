/**
 * Decides which task runs where, and what to make again after a loss. It has no thread and no
 * socket.
 */
@NullMarked
package dev.bobbin.job.internal.schedule;

import org.jspecify.annotations.NullMarked;
