/** Commands, submission and the embedded cluster. */
@NullMarked
package dev.bobbin.cli.internal;

import org.jspecify.annotations.NullMarked;
