/** Runs the two sides in turn, checks their results, and reports the ratios. */
@NullMarked
package dev.bobbin.benchmarks;

import org.jspecify.annotations.NullMarked;
