/**
 * Implementation that the public packages {@code codec} and {@code storage} share with {@code
 * format}. It imports none of them, so that they form no cycle.
 */
@NullMarked
package dev.bobbin.executor.internal.io;

import org.jspecify.annotations.NullMarked;
