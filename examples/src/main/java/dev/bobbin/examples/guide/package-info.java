/** The job that the guide to writing applications walks through. */
@NullMarked
package dev.bobbin.examples.guide;

import org.jspecify.annotations.NullMarked;
