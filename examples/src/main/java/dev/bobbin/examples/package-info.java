/**
 * Three jobs on the public API. They keep text as ISO 8859-1, one char per byte, so that any
 * encoding passes through.
 */
@NullMarked
package dev.bobbin.examples;

import org.jspecify.annotations.NullMarked;
