/** Ordinary Spark jobs, which know nothing of Bobbin, for the integration tests to submit. */
@NullMarked
package dev.bobbin.sparktests;

import org.jspecify.annotations.NullMarked;
