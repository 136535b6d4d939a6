/** Bobbin's side. */
@NullMarked
package dev.bobbin.benchmarks.bobbin;

import org.jspecify.annotations.NullMarked;
