/** The job API over the stage runner: handles, input and output. */
@NullMarked
package dev.bobbin.job.internal.driver;

import org.jspecify.annotations.NullMarked;
