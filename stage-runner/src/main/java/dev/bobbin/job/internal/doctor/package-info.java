/**
 * The application behind {@code bobbin doctor}, which tries the service of every node from inside
 * the cluster.
 */
@NullMarked
package dev.bobbin.job.internal.doctor;

import org.jspecify.annotations.NullMarked;
