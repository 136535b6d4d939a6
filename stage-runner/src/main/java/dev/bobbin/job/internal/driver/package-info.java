/** Implements the job API on the stage runner: handles, text input and the output commit. */
@NullMarked
package dev.bobbin.job.internal.driver;

import org.jspecify.annotations.NullMarked;
