/**
 * Runs jobs from JUnit tests, on a YARN cluster inside the test's JVM. Start with {@link
 * dev.bobbin.testing.BobbinExtension}.
 */
@NullMarked
package dev.bobbin.testing;

import org.jspecify.annotations.NullMarked;
