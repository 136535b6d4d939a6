/** The work that both sides are given, and the results that they must produce. */
@NullMarked
package dev.bobbin.benchmarks.work;

import org.jspecify.annotations.NullMarked;
