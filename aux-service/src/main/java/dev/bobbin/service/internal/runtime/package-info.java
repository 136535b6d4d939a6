/**
 * What all fronts share: the table of applications, recovery, metrics, and the server whose workers
 * and limits they use.
 */
@NullMarked
package dev.bobbin.service.internal.runtime;

import org.jspecify.annotations.NullMarked;
